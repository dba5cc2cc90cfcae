import QtQuick
import ".."

// The only Text in the app. Qt renders markup by default, and agents write much of what we show.
Text {
    property int size: Theme.body
    property bool strong: false
    property bool mono: false

    textFormat: Text.PlainText
    color: Theme.text
    elide: wrapMode === Text.NoWrap ? Text.ElideRight : Text.ElideNone
    horizontalAlignment: Text.AlignLeft
    font.pixelSize: size
    font.weight: strong ? Font.DemiBold : Font.Normal
    font.family: mono ? Theme.mono : Application.font.family
    // Ligatures and contextual forms would redraw "0x1" and "->" as other signs.
    font.features: ({ "calt": 0, "tnum": size === Theme.amount ? 1 : 0 })
    Accessible.role: Accessible.StaticText
    Accessible.name: text
}
