"""The built-in settings, and the experiments that span methods: the head-to-head, own data, and judges' agreement."""
