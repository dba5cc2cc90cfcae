import QtQuick
import QtQuick.Layouts
import ".."

ColumnLayout {
    property alias label: caption.text
    property alias text: value.text
    property alias mono: value.mono

    Layout.fillWidth: true
    Layout.preferredWidth: 1
    Layout.alignment: Qt.AlignTop
    spacing: Theme.xs

    Caption {
        id: caption
    }
    Paragraph {
        id: value
        size: mono ? Theme.small : Theme.body
        color: Theme.text
    }
}
