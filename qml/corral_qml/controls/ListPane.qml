import QtQuick
import QtQuick.Layouts
import ".."

// The middle column of a page: a title, what goes beside it, and a list.
Rectangle {
    id: pane

    property alias title: heading.text
    property alias beside: header.data
    default property alias content: column.data

    Layout.preferredWidth: Window.width < 1150 ? 280 : 330
    Layout.fillHeight: true
    color: Theme.surface

    ColumnLayout {
        id: column
        anchors.fill: parent
        spacing: 0

        RowLayout {
            id: header
            Layout.preferredHeight: Theme.headerHeight
            Layout.fillHeight: false
            Layout.leftMargin: 20
            Layout.rightMargin: Theme.l

            Plain {
                id: heading
                Layout.fillWidth: true
                size: Theme.title
                strong: true
                Accessible.role: Accessible.Heading
            }
        }
    }
    Divider {
        anchors.right: parent.right
        height: pane.height
    }
}
