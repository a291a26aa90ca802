version: 1
colours:
  background: "#fcfcfa"
  surface: "#f1f2f1"
  panel: "#e4e7ea"
  foreground: "#1f2733"
  muted: "#566273"
  faint: "#b4bcc6"
  primary: "#0b5fb5"
  secondary: "#6c3fc4"
  accent: "#006e62"
  success: "#1a6f35"
  warning: "#8a5600"
  error: "#b81f2d"
# On paper, hotter is darker.
ramps:
  heat: ["#fdedb0", "#fcc65e", "#f7913a", "#e2574c", "#b32f6e", "#74207d", "#331a63"]
  load: ["#f1f2f1", "#c5def0", "#83bbe2", "#3b86c4", "#0c3578"]
