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
  error: "#ff8222"
ramps:
  heat: ["#0a1740", "#14306f", "#1f4c9c", "#3470c0", "#4f9bdc"]
  load: ["#10161e", "#222c3a", "#3a4759", "#5e6c80", "#8f9bab"]
