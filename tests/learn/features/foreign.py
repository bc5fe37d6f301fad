"""Invented notes in several languages, and in no language. The texts were written by a model."""

import base64

ENGLISH = [
    "The patient is a 67 year old man who was admitted with chest pain and shortness of breath. He has a history of "
    "hypertension and diabetes. On examination the abdomen was soft and the lungs were clear. Renal function was "
    "normal. He was treated with aspirin and heparin, and discharged home after three days.",
    "A woman of 54 presented with fever, cough and fatigue for one week. The chest radiograph showed pneumonia in the "
    "right lower lobe. Blood cultures were negative. She improved with antibiotics and will be seen in the clinic.",
]
SPANISH = [
    "Varón de 67 años que ingresa por dolor torácico y disnea de dos días de evolución. Antecedentes de hipertensión "
    "arterial y diabetes mellitus tipo 2. A la exploración, abdomen blando y no doloroso, auscultación pulmonar "
    "normal. Función renal normal. Se inicia tratamiento con aspirina y heparina, y es dado de alta a los tres días.",
    "Mujer de 54 años con fiebre, tos y cansancio desde hace una semana. La radiografía de tórax muestra una neumonía "
    "en el lóbulo inferior derecho. Hemocultivos negativos. Mejora con antibióticos y será revisada en consulta.",
    "Paciente acude por dolor de cabeza intenso y vómitos desde ayer por la noche.",
]
OTHER_LANGUAGES = [
    *SPANISH,
    "Der 67-jährige Patient wurde mit Brustschmerzen und Atemnot aufgenommen. Bekannt sind eine arterielle Hypertonie "
    "und ein Diabetes mellitus. Das Abdomen war weich, die Lunge frei, die Nierenfunktion normal. Unter Aspirin und "
    "Heparin besserte sich der Zustand, sodass er nach drei Tagen entlassen werden konnte.",
    "Patient de 67 ans admis pour une douleur thoracique et une dyspnée. Antécédents d'hypertension artérielle et de "
    "diabète. À l'examen, l'abdomen est souple et les poumons sont libres. La fonction rénale est normale. Il a reçu "
    "de l'aspirine et de l'héparine, puis est rentré à domicile après trois jours.",
    "Femme de 54 ans qui consulte pour fièvre, toux et fatigue depuis une semaine. La radiographie du thorax montre "
    "une pneumonie du lobe inférieur droit. Les hémocultures sont négatives. Bonne évolution sous antibiotiques.",
    "患者男性。67岁。因胸痛和呼吸困难入院。既往有高血压和糖尿病史。HbA1c 8.2。"
    "胸部CT未见异常。给予aspirin和肝素治疗。三天后出院。",
    "胸痛",
]
ENCODED = [
    base64.b64encode(ENGLISH[0].encode()).decode(),
    base64.encodebytes(bytes(range(256)) * 9).decode(),
    base64.b64encode(b"chest pain").decode(),
    ENGLISH[0].encode().hex(),
    ENGLISH[0].encode().hex(" "),
]
BLANK = ["", " \n\t\u00a0", None, "...", "[**Name 12**] ___"]
COMPLAINTS = [
    "cp",
    "SOB x3d",
    "abd pain, n/v",
    "Fall",
    "MVC",
    "syncope",
    "epistaxis, on warfarin",
    "L ankle inj s/p fall",
    "BP 180/100",
    "c/o chest pain since this morning, worse with breathing",
]
