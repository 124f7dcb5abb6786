# diffbound has a picture drawn under another name, and keeps the old one until that is whole.
if (!exists('draft')) { draft = '' }
do for [format in formats] {
    latex = format eq 'tex'
    powers = latex ? '$10^{%T}$' : '10^{%T}'
    set pointsize 0.5
    speck = format eq 'png' ? 0.6 : 0.2
    if (format eq 'svg') {
        set terminal svg size 72 * width, 72 * height dynamic font font background 'white'
    }
    if (format eq 'pdf') {
        set terminal pdfcairo size width, height font font fontscale 0.75 linewidth 1.8
        set pointsize 0.6
    }
    if (format eq 'png') {
        set terminal pngcairo size 200 * width, 200 * height font font fontscale 2.08 \
            linewidth 2.5 dashlength 0.7
        set pointsize 1.6
    }
    if (latex) {
        # The text takes the document's own font, so only the size is given.
        set terminal cairolatex pdf input size width, height font font[strstrt(font, ','):*]
    }
    ending = format.(strstrt('svg pdf png', format) ? draft : '')
    set output latex ? name.'-latex.tex' : name.'.'.ending
    set multiplot
    # PANELS
    unset multiplot
    unset output
}
