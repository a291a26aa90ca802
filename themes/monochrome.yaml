version: 1
colours:
  background: "#0a0a0a"
  surface: "#161616"
  panel: "#242424"
  foreground: "#d6d6d6"
  muted: "#969696"
  faint: "#4a4a4a"
  primary: "#eeeeee"
  secondary: "#b4b4b4"
  accent: "#ffffff"
  success: "#d6d6d6"
  warning: "#e4e4e4"
  error: "#ffffff"
ramps:
  heat: ["#1c1c1c", "#444444", "#686868", "#8a8a8a", "#bcbcbc"]
  load: ["#121212", "#505050", "#9e9e9e"]
