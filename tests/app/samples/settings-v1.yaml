version: 1
theme: light
ascii: no
keys:
  preset: f2
  pause: [z, ctrl+z]
