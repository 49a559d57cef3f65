# The methods of every profile. Each key is a section of the settings, and each value a module that defines METHOD.
methods:
  checkrlm: factlab.methods.checkrlm
  klcf: factlab.methods.klcf
  knowrl: factlab.methods.knowrl
  recrit: factlab.methods.recrit
  combined: factlab.profiles.combined
