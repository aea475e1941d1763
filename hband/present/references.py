"""The works that a method paragraph may cite. A field that we could not confirm is left out."""

from dataclasses import dataclass

from hband import __version__


@dataclass(frozen=True)
class Reference:
    cited_as: str
    kind: str
    fields: dict[str, str]

    def bibtex(self, key: str) -> str:
        fields = ",\n".join(f"  {name} = {{{value}}}" for name, value in self.fields.items())
        return f"@{self.kind}{{{key},\n{fields}\n}}\n"


def _work(cited_as: str, author: str, **fields: str) -> Reference:
    kind = "article" if "journal" in fields else "misc"
    if "title" in fields:
        fields["title"] = f"{{{fields['title']}}}"  # so that BibTeX keeps its capitals
    return Reference(cited_as, kind, {"author": author, **fields, "year": cited_as[-4:]})


REFERENCES = {
    "hband": Reference(
        "hband",
        "misc",
        {
            "author": "{The hband developers}",
            "title": "{hband: Teff and [Fe/H] of cool giants from low-resolution H-band spectra}",
            "note": f"Version {__version__}",
        },
    ),
    "ghosh2022": _work(
        "Ghosh, Ojha and Ninan 2022",
        "Ghosh and Ojha and Ninan",
        title="H-band Temperature and Metallicity Indicators for Cool Giants: "
        "Empirical Relations in Bayesian Framework",
        howpublished="arXiv:2201.05837",
        url="https://arxiv.org/abs/2201.05837",
    ),
    "morelli2020": _work(
        "Morelli et al. 2020",
        "Morelli, L. and Ivanov, V. D. and Pizzella, A. and Gasparri, D. and Coccato, L. and "
        r"Corsini, E. M. and Dalla Bont{\`a}, E. and Fran{\c{c}}ois, P. and Cesetti, M.",
        title="The Infrared Telescope Facility (IRTF) spectral library. "
        "II. New indices in Y, J, H, and L atmospheric windows",
        journal=r"A\&A",
        volume="641",
        pages="A44",
        doi="10.1051/0004-6361/202037505",
    ),
    "gasparri2021": _work(
        "Gasparri et al. 2021",
        "Gasparri and others",
        title="Near-infrared spectroscopic indices for unresolved stellar populations. "
        "II. Index measurements",
        howpublished="arXiv:2109.03131",
        url="https://arxiv.org/abs/2109.03131",
    ),
    "rayner2009": _work(
        "Rayner, Cushing and Vacca 2009",
        "Rayner, J. T. and Cushing, M. C. and Vacca, W. D.",
        title="The Infrared Telescope Facility (IRTF) Spectral Library: Cool Stars",
        journal="ApJS",
        volume="185",
        pages="289",
        doi="10.1088/0067-0049/185/2/289",
    ),
    "ness2015": _work(
        "Ness et al. 2015",
        "Ness, M. and Hogg, D. W. and Rix, H.-W. and Ho, A. Y. Q. and Zasowski, G.",
        title="The Cannon: A data-driven approach to Stellar Label Determination",
        journal="ApJ",
        volume="808",
        pages="16",
        doi="10.1088/0004-637X/808/1/16",
    ),
    "pymc2023": _work(
        "Abril-Pla et al. 2023",
        "Oriol Abril-Pla and Virgile Andreani and Colin Carroll and Larry Dong and "
        "Christopher J. Fonnesbeck and Maxim Kochurov and Ravin Kumar and Junpeng Lao and "
        "Christian C. Luhmann and Osvaldo A. Martin and Michael Osthege and Ricardo Vieira and "
        "Thomas Wiecki and Robert Zinkov",
        title="PyMC: A Modern and Comprehensive Probabilistic Programming Framework in Python",
        journal="PeerJ Computer Science",
        volume="9",
        pages="e1516",
        doi="10.7717/peerj-cs.1516",
    ),
}


def cite(*keys: str) -> str:
    return "; ".join(REFERENCES[key].cited_as for key in keys)


def bibliography(text: str) -> str:
    """BibTeX for the works that `text` cites, and no others."""
    return "\n".join(work.bibtex(key) for key, work in REFERENCES.items() if work.cited_as in text)
