pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

// Small seats in a line, each with its words.
Flow {
    id: key

    property string title
    required property var marks
    required property var words

    Layout.fillWidth: true
    visible: marks.length > 0
    spacing: Theme.s

    Plain {
        visible: text !== ""
        text: key.title
        size: Theme.small
        color: Theme.muted
    }
    Repeater {
        model: key.marks

        Row {
            id: entry
            required property var modelData

            spacing: Theme.xs

            Seat {
                mark: entry.modelData
                size: 16
            }
            Plain {
                width: Math.min(implicitWidth, 110)
                text: key.words(entry.modelData)
                size: Theme.small
                color: Theme.muted
            }
        }
    }
}
