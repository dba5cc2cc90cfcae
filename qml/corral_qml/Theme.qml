pragma Singleton
import QtQuick

QtObject {
    property string choice: "system"
    property string mono: "monospace"
    property bool tabbed: false  // Tab has been used, so lists show their focus from now on

    readonly property bool dark: choice === "system" ? Application.styleHints.colorScheme === Qt.Dark : choice === "dark"
    readonly property bool highContrast: Application.styleHints.accessibility.contrastPreference === Qt.HighContrast
    readonly property bool still: Application.styleHints.accessibility.motionPreference === Qt.ReducedMotion

    readonly property color canvas: dark ? "#111318" : "#F6F7F9"
    readonly property color surface: dark ? "#1A1D24" : "#FFFFFF"
    readonly property color text: dark ? "#E9ECF2" : "#171A21"
    readonly property color muted: highContrast ? text : dark ? "#A0A8B8" : "#566070"
    readonly property color accent: dark ? "#8FA8FF" : "#2F55D4"
    readonly property color ok: dark ? "#5CCB95" : "#17714A"
    readonly property color caution: dark ? "#E8B454" : "#8A5A00"
    readonly property color danger: dark ? "#FF8A80" : "#B92D2D"
    readonly property color outline: highContrast ? text : dark ? "#717A8C" : "#7D8696"
    readonly property color divider: highContrast ? outline : Qt.alpha(text, 0.11)
    readonly property color hover: Qt.alpha(text, 0.05)
    readonly property color scrim: Qt.alpha("black", dark ? 0.6 : 0.4)

    readonly property int xs: 4
    readonly property int s: 8
    readonly property int m: 12
    readonly property int l: 16
    readonly property int xl: 24
    readonly property int xxl: 32

    readonly property int controlRadius: 6
    readonly property int cardRadius: 10
    readonly property int controlHeight: 36
    readonly property int headerHeight: 60

    readonly property int small: 12
    readonly property int body: 14
    readonly property int heading: 16
    readonly property int title: 20
    readonly property int amount: 32

    // View models name a role, never a colour.
    function tone(role: string): color {
        return ({ accent, ok, caution, danger, text })[role] ?? muted;
    }

    // For areas. The caution that is dark enough for text turns muddy as one.
    function fill(shade: color): color {
        return Qt.colorEqual(shade, caution) && !dark ? "#D98A00" : shade;
    }

    function wash(shade: color): color {
        return Qt.alpha(fill(shade), dark ? 0.13 : 0.1);
    }
}
