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
  error: "#ad0f1c"
# On paper, hotter is darker, and `error` is darker still.
ramps:
  heat: ["#eef7fd", "#bcdcf5", "#8fc2ec", "#62a3df", "#4180d0", "#3758c8"]
  load: ["#fafaf8", "#dfe5ec", "#c2cedd", "#9fb1c9", "#7f8ba3", "#5a5cb8", "#5050c0"]
