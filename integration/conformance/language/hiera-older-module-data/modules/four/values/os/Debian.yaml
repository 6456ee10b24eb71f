four::a: [debian]
