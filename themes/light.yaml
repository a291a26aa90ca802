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
  error: "#b5121f"
# On paper, hotter is darker, and `error` is darker still.
ramps:
  heat: ["#e3f1fb", "#bcdcf5", "#8fc2ec", "#62a3df", "#4184cb", "#2c66b0"]
  load: ["#f6f7f6", "#dfe5ec", "#c2cedd", "#9fb1c9", "#7f8ba3", "#94600a"]
