pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."

Pressable {
    id: button

    property string symbol
    property string tone: "text"
    property bool filled: false
    property bool flat: false
    property bool busy: false
    readonly property color shade: Theme.tone(filled && tone === "text" ? "accent" : tone)
    readonly property color ink: !filled ? shade : enabled ? Theme.surface : Theme.muted

    dangerous: tone === "danger" || filled
    implicitHeight: Theme.controlHeight
    opacity: enabled || filled ? 1 : 0.5
    horizontalPadding: flat || !text ? 10 : 14

    background: Rectangle {
        radius: Theme.controlRadius
        color: button.filled ? (button.enabled ? button.shade : Theme.divider) : button.flat ? "transparent" : Theme.surface
        border.width: button.filled || button.flat ? 0 : 1
        border.color: Qt.alpha(Theme.outline, Theme.highContrast ? 1 : 0.55)

        Rectangle {
            anchors.fill: parent
            radius: parent.radius
            visible: button.enabled && (button.hovered || button.down)
            color: Qt.alpha(Theme.text, button.down ? 0.14 : 0.07)
        }
        FocusRing {
            visible: button.visualFocus
        }
    }

    contentItem: Item {
        implicitWidth: row.implicitWidth

        RowLayout {
            id: row
            anchors.centerIn: parent
            width: Math.min(implicitWidth, parent.width)
            spacing: Theme.s

            Loader {
                visible: active
                active: button.busy
                sourceComponent: Spinner {
                    color: button.ink
                }
            }
            Icon {
                visible: name !== "" && !button.busy
                name: button.symbol
                color: button.ink
            }
            Plain {
                Layout.fillWidth: true
                visible: text !== ""
                text: button.text
                color: button.ink
                font.weight: Font.Medium
                Accessible.ignored: true
            }
        }
    }
}
