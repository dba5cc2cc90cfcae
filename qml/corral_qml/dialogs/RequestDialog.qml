import QtQuick
import "../controls"
import "../pages/inbox"

Sheet {
    id: dialog

    width: 600
    title: "Payment"
    dismissal: "Close"
    onOpened: takeButton()

    CardBody {
        vm: dialog.vm.card
    }
}
