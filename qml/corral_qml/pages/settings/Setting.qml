import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

// A name and a line of explanation, with its controls to the right.
RowLayout {
    property alias label: name.text
    property alias text: explanation.text

    spacing: Theme.s

    ColumnLayout {
        Layout.rightMargin: Theme.l
        spacing: 2

        Plain {
            id: name
            Layout.fillWidth: true
            font.weight: Font.Medium
        }
        Paragraph {
            id: explanation
            size: Theme.small
        }
    }
}
