version: 1
colours:
  background: "#0d1117"
  surface: "#151b24"     # dialogs and the footer
  panel: "#1e2632"       # fields and the status bar
  foreground: "#d7dee8"
  muted: "#8794a6"       # labels
  faint: "#3d4859"       # rules and empty cells
  primary: "#5cb3ff"     # received traffic, focus
  secondary: "#b79cff"   # transmitted traffic
  accent: "#45e0c0"      # whatever is staged
  success: "#6fd08c"
  warning: "#f2b950"
  error: "#ff6b6b"
# From cold to hot. Lightness rises all the way, so that a ramp still reads without colour.
ramps:
  heat: ["#2c1a5c", "#69207f", "#a92f74", "#dd4f54", "#f8852e", "#fbbf3c", "#fcf3a0"]
  load: ["#151b24", "#173a56", "#1c6391", "#3494c9", "#8fd0f2"]
