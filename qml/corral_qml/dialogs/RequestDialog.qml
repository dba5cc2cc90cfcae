import QtQuick
import "../controls"
import "../pages/inbox"

Sheet {
    id: dialog

    width: 600
    title: qsTr("Payment")
    dismissal: qsTr("Close")
    onOpened: takeButton()

    CardBody {
        vm: dialog.vm.card
    }
}
