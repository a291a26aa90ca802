version: 1
based-on: light
colours: {background: "#f4ecd8", accent: 006e62}
ramps:
  heat: [fff3c4, e2574c, 331a63]
