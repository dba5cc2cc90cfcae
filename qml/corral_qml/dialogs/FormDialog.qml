pragma ComponentBehavior: Bound
import QtQuick
import "../controls"

Sheet {
    id: dialog

    function field(index: int): Field {
        return fields.itemAt(index) as Field;
    }

    title: view.result ? view.done : view.title
    bare: view.result !== "" && view.output === ""
    action: view.result ? "" : view.action
    actionTone: view.tone
    dismissal: view.result ? qsTr("Done") : qsTr("Cancel")
    onOpened: fields.count ? field(0).take() : takeButton()
    onSubmitted: vm.submit(Array.from({ length: fields.count }, (_, index) => field(index).text), option.checked)

    Paragraph {
        text: dialog.view.result ? "" : dialog.view.text
    }
    Untried {
        text: dialog.view.result ? "" : dialog.view.untried
    }
    Caption {
        visible: dialog.view.output !== ""
        text: qsTr("What the agent's machine answered · unverified")
    }
    Output {
        text: dialog.view.output
    }
    Repeater {
        id: fields
        model: dialog.view.fields

        Field {
            required property int index
            required property var modelData

            visible: dialog.view.result === ""
            vm: dialog.vm
            browse: modelData.browse
            secret: modelData.secret
            label: modelData.label
            hint: modelData.hint
            text: modelData.text
            options: modelData.options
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
