pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

// A form in two columns. Its third field is the kind; only a commission has the fourth row.
Sheet {
    id: dialog

    readonly property bool paid: fields.count > 2 && field(2)?.text === "commission"

    function field(index: int): Field {
        return fields.itemAt(index) as Field;
    }

    width: 620
    title: view.title
    action: view.action
    onOpened: field(0).take()
    onSubmitted: vm.submit(Array.from({ length: fields.count }, (_, index) => field(index).text), false)

    GridLayout {
        columns: 2
        columnSpacing: Theme.l
        rowSpacing: Theme.m
        enabled: !dialog.view.busy

        Repeater {
            id: fields
            model: dialog.view.fields

            Field {
                required property int index
                required property var modelData

                visible: dialog.paid || Math.floor(index / 2) !== 3
                label: modelData.label
                hint: modelData.hint
                text: modelData.text
                options: modelData.options
                onSubmitted: dialog.submit()
            }
        }
    }
}
