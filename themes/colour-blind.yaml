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
  warning: "#f8f078"
  error: "#ff8424"
ramps:
  heat: ["#0c1428", "#1a3060", "#24508f", "#3874b8", "#5590cc", "#8aa0b8"]
  load: ["#0f141b", "#222c3a", "#3a4759", "#5e6c80", "#8c98a8", "#8f9bab"]
