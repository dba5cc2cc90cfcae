import QtQuick
import QtQuick.Layouts
import ".."

Pressable {
    id: option

    property string symbol
    property string explanation
    property bool primary: false

    Layout.fillWidth: true
    padding: Theme.l
    Accessible.description: explanation

    background: Rectangle {
        radius: Theme.controlRadius
        color: option.primary ? Theme.wash(Theme.accent) : option.hovered ? Theme.hover : "transparent"
        border.color: option.primary ? Theme.accent : Theme.divider

        FocusRing {
            visible: option.visualFocus
        }
    }
    contentItem: RowLayout {
        spacing: Theme.l

        Icon {
            name: option.symbol
            size: 22
            color: option.primary ? Theme.accent : Theme.muted
        }
        ColumnLayout {
            spacing: 2

            Plain {
                text: option.text
                strong: true
            }
            Paragraph {
                text: option.explanation
            }
        }
        Icon {
            name: "chevron-right"
        }
    }
}
