import QtQuick
import "../controls"

Sheet {
    id: dialog

    title: view.title
    dismissal: qsTr("Done")
    onOpened: takeButton()

    Funding {
        vm: dialog.vm
    }
}
