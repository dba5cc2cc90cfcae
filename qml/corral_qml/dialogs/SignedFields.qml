pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"
import "../pages/inbox"

// What a signature would allow, read from the signed fields.
ColumnLayout {
    id: fields

    required property var view

    spacing: Theme.s

    Paragraph {
        text: fields.view.headline
        size: Theme.heading
        strong: true
        color: Theme.text
    }
    Repeater {
        model: fields.view.warnings

        CardWarning {}
    }
    Repeater {
        model: fields.view.rows

        RowLayout {
            id: row
            required property var modelData

            Paragraph {
                Layout.fillWidth: false
                Layout.preferredWidth: 130
                Layout.alignment: Qt.AlignTop
                text: row.modelData.label
            }
            Paragraph {
                text: row.modelData.text
                color: Theme.text
            }
        }
    }
}
