"""What the sentence splitter knows of each language."""

from dataclasses import dataclass


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(frozen=True)
class Conventions:
    """What the splitter knows of a language. All entries are in lower case, without a final full stop."""

    titles: frozenset[str]  # never end a sentence
    references: frozenset[str]  # do not end one before a number
    abbreviations: frozenset[str]  # end one only before a capital
    openers: frozenset[str]  # with a capital, these start a sentence rather than a name
    connectives: frozenset[str]  # a line that ends in one goes on
    honorifics: frozenset[str] = frozenset()  # stand with or without a name, so end one only before an opener
    headings: frozenset[str] = frozenset()  # with a colon, these start a sentence even within a line
    telegraphic: bool = False  # a line is as a rule a sentence, and a heading is part of the one that follows


ENGLISH = Conventions(
    titles=word_set("dr drs mr mrs prof st vs cf e.g i.e viz approx"),
    references=word_set("no nos fig figs ref vol p pp ch chap tab ca al"),
    abbreviations=word_set(
        "cm mm ml cc mg mcg kg g gm lb lbs oz in ft fr hr hrs min sec wk wks mo yr yrs etc al inc ltd co jr sr ms"
        " pt pts dept abd lat ant inf sup rt lt bilat tab tabs sp spp staph strep deg gr"
    ),
    openers=word_set(
        "the a an this that these those there it he she we they his her our no all both after once when if then"
        " next in on at with using patient pt"
    ),
    connectives=word_set("the a an and or of to in on at by for from with into was were is are using"),
)

DUTCH = Conventions(
    titles=word_set(
        "dr drs prof mr ir i.v.m ivm m.b.v mbv d.m.v dmv o.b.v obv n.a.v nav t.o.v tov t.h.v thv t.p.v tpv t.a.v tav"
        " t.b.v tbv t.g.v tgv i.p.v ipv o.l.v olv i.o.m iom i.c.m icm m.b.t mbt m.u.v b.v bv bijv o.a m.n d.w.z dwz"
        " w.v wv v.w.b vwb vs vlgs vgl resp evt incl excl ca ong zgn d.d st"
    ),
    references=word_set("nr no fig blz p gr"),
    abbreviations=word_set(
        "zn dd mg ml gr kg cm mm ltr min max sec wk wkn mnd jr etc enz temp sat tel afd kl mob vpk verpl ft fysio fam"
        " echtg li re bdz pos neg dgs tabl tbl iv po sc med lab ctr beh ondz onderz ivg ob wrs ws wsch nl alg ivp"
        " vnl gem diab insuff sec cont def ontl med afspr zelfst gb jl as uitg"
    ),
    openers=word_set(
        "de het een dit dat deze er hij zij ze wij we ik geen pt pte mw mevr dhr hr mevrouw meneer patient patiënt"
        " patiente patiënte vandaag gisteren vannacht verder daarna daarnaast wel niet nog nu ook bij na in met op"
        " heeft is was gaat geeft kan wil voelt komt loopt eet mobiliseert slaapt stemming"
    ),
    connectives=word_set("de het een en of van in op aan bij met voor naar door om te dat maar ivm i.v.m. mbv m.b.v."),
    honorifics=word_set("dhr hr mw mevr mvr pt pte pat ptn"),
    headings=word_set(
        "mob mobiliteit adl resp circ uro dig def voeding intake vocht psy psyche stemming neuro wond pijn slaap loc"
        " soc sociaal beroep anamnese conclusie beleid plan medicatie controles transfers"
    ),
    telegraphic=True,
)


def conventions_for(lang: str | None) -> Conventions:
    """Any language but Dutch is split as English is."""
    return DUTCH if lang == "nl" else ENGLISH
