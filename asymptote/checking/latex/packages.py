"""What an installed package, which is not read, may do to a manuscript's own macros."""

from asymptote.checking.latex.tokens import commands

# These define their mathematics anew, whatever the names meant before.
_OVERWRITTEN = {
    "amsmath": commands(
        "binom boxed ddot dddot dfrac dot dots frac hat bar tilde check vec iint implies iff mod "
        "det dim exp inf lim ln log max min sup arg Pr text And Bar Dot Ddot Hat Vec int root"
    ),
    "physics": commands(
        "abs norm order eval qty pqty bqty Bqty vqty dd dv pdv fdv var grad div curl laplacian tr "
        "Tr trace Trace rank erf Re Im Res PV pv exp log ln det Pr va vb vu vdot cross cp comm "
        "acomm pb bra ket braket ip op dyad ev expval mel mqty imat qq qc"
    ),
    "amsfonts": commands("Bbb bold frak"),
    "bm": commands("bm"),
    "hyperref": commands("C G U"),
    "soul": commands("so ul st hl caps"),
    "siunitx": commands("si SI num ang qty unit"),
}
_OVERWRITTEN |= dict.fromkeys(("mathtools", "amsopn", "amstex"), _OVERWRITTEN["amsmath"])
# Packages and classes in common use, whose commands are for the page and not for formulas, or
# are defined so that LaTeX stops at a clash.
_HARMLESS = frozenset(
    """
    accents acronym adjustbox advdate ae afterpage algorithm algorithm2e algorithmic algorithmicx
    algpseudocode alltt amsart amsbook amsbsy amscd amssymb amstext amsthm apacite appendix
    appendixnumberbeamer array article arydshln authblk babel balance bbm bbold beamer biblatex
    blindtext book bookmark booktabs breakurl breqn calc cancel capt-of caption cases centernot
    changepage chngcntr cite cleveref color colortbl comment courier csquotes datetime dcolumn doi
    draftwatermark dsfont elsarticle empheq enumerate enumitem environ epsf epsfig epstopdf
    etoolbox eucal euscript exam extarticle fancybox fancyhdr fancyvrb fixltx2e float fontawesome
    fontawesome5 fontenc fontspec footmisc footnote footnotehyper forest framed fullpage geometry
    graphics graphicx grffile helvet hyphenat IEEEtran IEEEtrantools ifluatex ifpdf iftex ifthen
    ifxetex imakeidx imsart indentfirst inputenc lastpage latexsym layout letltxmacro libertine
    lineno lipsum listings llncs lmodern longtable lscape makecell makeidx marginnote mathdots
    mathpazo mathptmx mathrsfs mdframed memoir microtype minted multicol multirow natbib newtxtext
    nicefrac ntheorem palatino paralist parskip pdflscape pdfpages pgf pgfplots pifont placeins
    preview psfrag ragged2e refstyle relsize report rotating rotfloat scrartcl scrbook scrreprt
    sectsty selnolig setspace showkeys showlabels silence slashbox standalone stmaryrd subcaption
    subfig subfigure subfiles Sweave tablefootnote tabu tabularx tcolorbox textcomp textpos theorem
    thmtools threeparttable threeparttablex thumbpdf tikz times titlesec titling tocbibind tocloft
    todonotes totcount ulem upgreek upquote url varioref verbatim wasysym wrapfig xargs xcolor xfrac
    xifthen xparse xpatch xr xr-hyper xspace xurl
    """.split()  # noqa: SIM905
)


def may_define(source: str, name: str) -> bool:
    """Whether the macro may have another meaning after a "package x" or a "file x"."""
    package = source.removeprefix("package ")
    if package in _OVERWRITTEN:
        return name in _OVERWRITTEN[package]
    return package not in _HARMLESS
