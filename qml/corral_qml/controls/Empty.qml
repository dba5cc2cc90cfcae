import QtQuick
import QtQuick.Layouts
import ".."

Item {
    id: empty

    property string symbol
    property string title
    property string text
    default property alias extras: column.data

    ColumnLayout {
        id: column
        anchors.centerIn: parent
        width: Math.min(parent.width - 2 * Theme.xl, 380)
        spacing: Theme.m

        Rectangle {
            Layout.alignment: Qt.AlignHCenter
            implicitWidth: 56
            implicitHeight: 56
            radius: 28
            color: Theme.wash(Theme.accent)

            Icon {
                anchors.centerIn: parent
                name: empty.symbol
                size: 26
                color: Theme.accent
            }
        }
        Paragraph {
            text: empty.title
            size: Theme.title
            strong: true
            color: Theme.text
            horizontalAlignment: Text.AlignHCenter
        }
        Paragraph {
            text: empty.text
            horizontalAlignment: Text.AlignHCenter
        }
    }
}
