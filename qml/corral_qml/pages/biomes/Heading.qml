pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    property alias title: heading.text
    property alias text: line.text
    default property alias beside: row.data

    Layout.margins: Theme.xl
    Layout.topMargin: Theme.l
    Layout.bottomMargin: Theme.s
    Layout.fillHeight: false
    spacing: Theme.xs

    RowLayout {
        id: row
        spacing: Theme.s

        Plain {
            id: heading
            Layout.fillWidth: true
            size: Theme.title
            strong: true
            Accessible.role: Accessible.Heading
        }
    }
    Paragraph {
        id: line
        maximumLineCount: 2
        elide: Text.ElideRight
    }
}
