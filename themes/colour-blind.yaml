version: 1
# Good and bad differ as blue and orange, and in lightness, never as green and red.
colours:
  background: "#0d1117"
  surface: "#151b24"
  panel: "#1e2632"
  foreground: "#dde2e9"
  muted: "#909aa8"
  faint: "#3d4859"
  primary: "#6f9dff"
  secondary: "#e3a6c4"
  accent: "#a6f0ff"
  success: "#56b4e9"
  warning: "#f0e442"
  error: "#f0701e"
ramps:
  heat: ["#0c2a62", "#33497a", "#5f6877", "#8b8878", "#b9ac6c", "#e0cc55", "#fff37a"]
  load: ["#151b24", "#1b3560", "#2b5aa6", "#5a8ce0", "#b0ccff"]
