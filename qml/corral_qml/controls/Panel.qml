import QtQuick
import QtQuick.Layouts
import ".."

Rectangle {
    id: panel

    property string title
    property int padding: Theme.l
    property alias spacing: column.spacing
    default property alias content: column.data

    Layout.fillWidth: true
    implicitHeight: column.implicitHeight + 2 * padding
    radius: Theme.cardRadius
    color: Theme.surface
    border.color: Theme.divider

    ColumnLayout {
        id: column
        x: panel.padding
        y: panel.padding
        width: panel.width - 2 * panel.padding
        spacing: Theme.m

        Plain {
            Layout.fillWidth: true
            visible: text !== ""
            text: panel.title
            size: Theme.heading
            strong: true
            Accessible.role: Accessible.Heading
        }
    }
}
