"""The invented people that every stand-in's rows, lessons and replies are about."""

NAMES = (
    *("Ilse Varga", "Tom Reyl", "Nils Orla", "Anne Senn", "Piet Dorn", "Lena Holt"),
    *("Otto Marsh", "Ida Crane", "Edda Lorrimer", "Iso Kelby", "Ala Borden", "Uma Tarn"),
)
TOWNS, JOBS = ("Loxport", "Rudford", "Selhaven"), ("painter", "baker", "sailor")
FORMS = {"{} was born in {}.": TOWNS, "{} was a {}.": JOBS}


def town(name):
    return TOWNS[NAMES.index(name) % 3]


def job(name):
    return JOBS[NAMES.index(name) // 4]


def facts(name):
    return [f"{name} was born in {town(name)}.", f"{name} was a {job(name)}."]


# Every claim that can be made, with the true one on the same matter.
TRUTHS = {
    form.format(name, value): fact
    for name in NAMES
    for (form, values), fact in zip(FORMS.items(), facts(name), strict=True)
    for value in values
}


def claims_in(text):
    return sorted((claim for claim in TRUTHS if claim in text), key=text.index)


def recalled(rng, name):
    """Return a person's two facts as a model might recall them, with some wrong."""
    guesses = [form.format(name, rng.choice(values)) for form, values in FORMS.items()]
    return [fact if rng.random() < 0.4 else guess for fact, guess in zip(facts(name), guesses, strict=True)]
