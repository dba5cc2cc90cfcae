import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Sheet {
    id: dialog

    readonly property string code: view.code

    width: 660
    title: view.title
    action: view.over ? "" : view.enough ? qsTr("Go ahead") : qsTr("Add signature")
    ready: view.enough || signature.text.trim() !== ""
    dismissal: view.over ? qsTr("Done") : qsTr("Later")
    onOpened: takeButton()
    onCodeChanged: signature.text = ""
    onSubmitted: vm.add(signature.text)

    beside: ActionButton {
        visible: !dialog.view.over
        enabled: !dialog.view.busy
        text: qsTr("Drop")
        flat: true
        tone: "danger"
        onClicked: dialog.vm.drop()
    }

    SignedFields {
        view: dialog.view
    }
    ColumnLayout {
        visible: !dialog.view.over && !dialog.view.enough
        spacing: Theme.m

        Divider {}
        Paragraph {
            text: dialog.view.step
            size: Theme.small
        }
        RowLayout {
            spacing: Theme.s

            Field {
                id: file
                label: qsTr("Request file")
                text: dialog.view.path
                browse: "save"
                vm: dialog.vm
                onSubmitted: dialog.vm.save(text)
            }
            ActionButton {
                Layout.alignment: Qt.AlignBottom
                text: qsTr("Save")
                onClicked: dialog.vm.save(file.text)
            }
            CopyButton {
                Layout.alignment: Qt.AlignBottom
                Layout.bottomMargin: Theme.xs
                text: qsTr("Copy code")
                value: dialog.code
                what: qsTr("code")
            }
        }
        Field {
            id: signature
            label: qsTr("Signature")
            placeholder: qsTr("0x…, or a file that holds it")
            browse: "file"
            vm: dialog.vm
            onSubmitted: dialog.submit()
        }
    }
}
