import QtQuick
import "../controls"

Sheet {
    id: dialog

    width: 660
    title: view.signature ? qsTr("Your signature") : qsTr("Sign this?")
    action: view.signature ? "" : qsTr("Sign")
    ready: view.armed && (!understood.text || understood.checked)
    dismissal: view.signature ? qsTr("Done") : qsTr("Cancel")
    onOpened: takeButton()
    onSubmitted: vm.sign(understood.checked)

    Output {
        text: dialog.view.signature
    }
    SignedFields {
        visible: dialog.view.signature === ""
        view: dialog.view
    }
    Check {
        id: understood
        visible: text !== "" && dialog.view.signature === ""
        text: dialog.view.acknowledgement
    }
}
