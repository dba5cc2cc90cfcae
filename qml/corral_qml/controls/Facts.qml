pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."

// A grid of `{label, text}`. The last takes what is left of its row.
GridLayout {
    id: facts

    property alias items: slots.items

    Layout.fillWidth: true
    visible: slots.count > 0
    columns: 1
    columnSpacing: Theme.l
    rowSpacing: Theme.m

    Slots {
        id: slots
        items: []
    }
    Repeater {
        model: slots.count

        Fact {
            required property int index
            Layout.columnSpan: index === slots.count - 1 ? facts.columns - index % facts.columns : 1
            label: slots.seen[index].label
            text: slots.seen[index].text
        }
    }
}
