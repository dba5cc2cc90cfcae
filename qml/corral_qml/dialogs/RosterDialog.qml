pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

// A form with names to tick.
Sheet {
    id: dialog

    function field(index: int): Field {
        return fields.itemAt(index) as Field;
    }

    title: view.title
    action: view.result ? "" : view.action
    actionTone: view.tone
    dismissal: view.result ? qsTr("Done") : qsTr("Cancel")
    onOpened: fields.count ? field(0).take() : takeButton()
    onSubmitted: vm.submit(Array.from({ length: fields.count }, (_, index) => field(index).text), option.checked)

    Paragraph {
        text: dialog.view.result ? "" : dialog.view.text
    }
    ColumnLayout {
        visible: names.count > 0 && dialog.view.result === ""
        spacing: Theme.xs

        Plain {
            text: dialog.view.among
            font.weight: Font.Medium
        }
        Repeater {
            id: names
            model: dialog.view.names

            Check {
                required property var modelData
                text: modelData.label
                onToggled: dialog.vm.tick(modelData.value, checked)
            }
        }
    }
    Repeater {
        id: fields
        model: dialog.view.fields

        Field {
            required property int index
            required property var modelData

            visible: dialog.view.result === ""
            label: modelData.label
            hint: modelData.hint
            placeholder: modelData.placeholder
            onSubmitted: index + 1 < fields.count ? dialog.field(index + 1).take() : dialog.submit()
        }
    }
    Check {
        id: option
        visible: text !== "" && dialog.view.result === ""
        text: dialog.view.option
    }
}
