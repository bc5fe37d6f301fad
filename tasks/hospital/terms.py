"""How notes name the three built-in outcomes.

The `phrases` are those of CANTRIP's Table 1, with plain synonyms, and each outcome has a seed concept of UMLS and one
of MeSH. The rest is how wards write, and only `strict` reads it. Its patterns are matched to `Passage.marked`.
"""

from itertools import product

from .definition import OutcomeTerms, Wording
from .evidence.passages import near, words


def _pairs(firsts: str, seconds: str) -> tuple[str, ...]:
    return tuple(map(" ".join, product(firsts.split(), seconds.split())))


def _without(pattern: str) -> str:
    """Begins a pattern that fails wherever this one matches."""
    return rf"^(?!.*{pattern}).*"


_KIDNEYS = words(
    "renal kidney* nephr* creat* s?cr bun egfr *oliguri[ac] anuri[ac] urine uop? u/o dialysis i?hd c?rrt cvvh* ckd"
    " cr[fi] atn prerenal fena lytes ura?emi[ac] hyperkal* contrast"
)
_LUNGS = words("resp* hypox* hypercap* hypercarb* *tubat* vent* bipap ards")
_TRAUMA = words(
    "grade aast trauma* blunt penetrating stab gunshot gsw mv[ac] lac lacerat* ha?ematoma splenic contusion"
)
_SIDE = words("left right l r lt rt bilat*") + r"(?:[ -]sided?)?(?: down)?"

KIDNEY_INJURY = OutcomeTerms(
    phrases=(
        *_pairs("kidney renal", "failure injury"),
        *("aki", "acute renal insufficiency", "acute kidney insufficiency", "acute tubular necrosis"),
    ),
    seeds=("C0022660", "D058186"),
    chronic=("chronic", "chr", "end stage", "endstage", "longstanding", "long standing", "stage 4", "stage 5"),
    wordings=(
        Wording("abbreviation", ("{atn|aki1|aki2|aki3|aockd|aocki|aocrf|aonckd}", "{a|acute} {on|/} {ckd|crf|cri}")),
        # ARF is also acute respiratory failure, and AIN and CIN are neoplasias.
        Wording("abbreviation", ("arf", "AIN", "CIN"), needs=_without(near(_LUNGS, 30)) + _KIDNEYS),
        Wording(
            "synonym",
            (
                "{contrast|radiocontrast|dye|pigment} {induced|associated|} nephropathy",
                "acute {renal|kidney} {dysfunction|impairment|damage|insuff|insult|inj}",
                "acute on chronic {renal|kidney} {disease|dysfunction|impairment|insufficiency|insuff}",
                "{acute tubular injury|tubular necrosis|acute interstitial nephritis|hepatorenal syndrome}",
                "acute {decline|worsening|deterioration} {in|of} {renal|kidney} function",
                "{prerenal|pre renal} {azotemia|failure}",
            ),
        ),
    ),
    misspelt=("kidney", "renal", "injury", "failure", "tubular", "necrosis", "insufficiency", "nephropathy"),
    other_senses=(
        _without("acute[ -]«") + rf"(?=.*«(?:kidney|renal) injur).*(?:{near(_TRAUMA, 40)}|{_SIDE} «)",
        rf"«atn»:? {words('dr md rn')}|{words('nurse dr mrs? ms')}\.? «aki»|» molecule",
    ),
)

_SITE = words(
    "sacr(?:um|al|o*) cocc?[yi]* tail_?bone heels? butt buttocks? bottom glute* natal_cleft ischi* trochanter* occip*"
    " malleol* bony_prominence back_of_(?:the_)?head"
)
_OTHER_SITE = words(
    "hips? elbows? ears? back spine scapula* shoulders? ankles? nose nares? lips? chin calf thighs? f[oe]+t"
)
_WOUND = words("ulcers? ulcerations? sores? wounds? breakdown eschar")
_STAGED_OTHERWISE = words(
    "ca cancer *oma tumou?r mets? metasta* nsclc ckd aki kidney renal htn hypertension copd o?edema murmur"
    " sprain strain tears? fractures? fx burns? *listhesis *itis avn avascular *rrhoids? prolapse wagner diabetic"
    " venous arterial gastric duodenal peptic labou?r dysfunction varices encephalopathy gvhd rash spur repair"
    " revision fibrosis"
)
_NUMERAL = "{1|2|3|4|i|ii|iii|iv|one|two|three|four|ll|lll|lv}"
_AT_A_SITE = rf"{_SITE}[^¶;]{{0,35}}«|»,?[^¶;,]{{0,30}}{_SITE}"
_ON = f"(?:{words('on to of at over behind both')}|{_SIDE})"
_AT_ANOTHER_SITE = rf"{_OTHER_SITE}:? «|» (?:\w+ ){{0,2}}{_ON} (?:\w+ ){{0,3}}{_OTHER_SITE}"
_SITE_FIELD = rf"{words('location site')}:? (?:\w+ )?{_SITE}"
_BESIDE_A_SITE_FIELD = rf"{_SITE_FIELD}.{{0,40}}«|».{{0,40}}{_SITE_FIELD}"
_LYING = f"(?:{words('lat lateral dorsal ventral supine prone anti in in_the')}|{_SIDE})[ ./-]+«"
_A_POSITION = words(
    "position* views? films? x-?rays? [ac]?xr kub radiograph* imag* projection* postur* lying sitting standing placed"
    " angina layer* free-flowing"
)
_ANOTHER_DTI = words(
    "mri? tractography diffusion tensor anisotropy argatroban bivalirudin heparin hit anticoag* doppler"
)

PRESSURE_INJURY = OutcomeTerms(
    phrases=(
        *_pairs("bed pressure decub decubitus decubital decubiti decubitis decubitous", "sore ulcer"),
        *_pairs("sacral coccyx coccygeal heel", "decub decubitus decubiti"),
        *("bedsore", "pressure injury", "pressure ulceration", "decubitus ulceration"),
    ),
    seeds=("C0011127", "D003668"),
    wordings=(
        Wording(
            "abbreviation",
            ("{hapi|hapu|dti|sdti|dtpi|mdrpi|mdrpu|pru|decub|pressure inj}", "{press|press.|pres} {ulcer|sore|injury}"),
        ),
        Wording(
            "abbreviation",
            ("PU", "PI", "P/U"),
            needs=near(f"(?:{_SITE}|{words('stage stg grade cat category unstageable dressing')})", 25),
        ),
        Wording(
            "synonym",
            (
                "{decubitus|decubiti|decubitis|decubitous}",
                "pressure{ulcer|sore|injury}",
                "deep tissue {pressure|} {injury|inj|damage}",
                "{ulcer|sore|wound} {from|due to|caused by|secondary to|2/2} pressure",
                "pressure {related|induced|} {skin|tissue|} {injury|damage|wound|lesion|necrosis|breakdown|ulcer}",
                "{sacral|sacrum|coccyx|coccygeal|sacrococcygeal|ischial|trochanteric} {ulcer|ulceration}",
                "{sacral|coccygeal} sore",
                "{ulcer|ulceration} {on|to|over|at} {the|his|her|} {sacrum|coccyx}",
            ),
        ),
        # In Britain every patient has pressure areas.
        Wording(
            "synonym", ("pressure area",), needs=rf"{words('broken open new necrotic')} «|area» (?:noted )?(?:on|to) "
        ),
        Wording(
            "stage and site",
            (
                "{stage|stg|stg.|st|st.} {:|-|} " + _NUMERAL,
                "{stage|stg|st}{1|2|3|4}",
                "{stage|stg}{ii|iii|iv}",
                "{unstageable|unstagable|unstageble|non stageable|ungradeable|ungradable}",
            ),
            needs=_without(near(_STAGED_OTHERWISE, 22))
            + rf"(?:{_AT_A_SITE}|{_AT_ANOTHER_SITE}|{near(_WOUND, 12)}|{_BESIDE_A_SITE_FIELD})",
        ),
        Wording(
            "stage and site",
            ("{grade|category|cat|cat.} " + _NUMERAL,),
            needs=_without(near(_STAGED_OTHERWISE, 22)) + f"(?:{_AT_A_SITE})",
        ),
    ),
    misspelt=("pressure", "ulcer", "sore", "injury", "decubitus", "decubiti", "decubitous", "decubitis", "bedsore"),
    other_senses=(
        _without(near(f"(?:{_SITE}|{_WOUND}|{words('dressing dsg stage')})", 15))
        + rf"(?=.*«decub\w*»).*(?:{_LYING}|{near(_A_POSITION, 20)})",
        rf"(?=.*«dti»).*{near(_ANOTHER_DTI, 50)}",
        rf"{words('negative neg airway blood high positive')}[ -]«pres",
    ),
)

ANEMIA = OutcomeTerms(
    phrases=("anemia", "anaemia", "anemic", "anaemic", "HAA"),
    seeds=("C0002871", "D000740"),
    wordings=(Wording("abbreviation", ("{abla|aiha|IDA|MAHA}",)), Wording("synonym", ("pancytopeni{a|c}",))),
    misspelt=("anemia", "anaemia", "anemic", "anaemic"),
    other_senses=(
        rf"» {words('panel profile clinic infarct*')}",
        rf"{words('mrs? ms dr wife sister daughter')}\.? «(?:ida|maha)»|flag-«",
    ),
)

BUILT_IN = (KIDNEY_INJURY, PRESSURE_INJURY, ANEMIA)
"""These are looked for together, in one pass over the notes."""
