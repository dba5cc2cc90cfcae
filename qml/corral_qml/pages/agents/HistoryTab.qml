import QtQuick
import "../.."
import "../../controls"

Item {
    id: tab

    required property var vm

    RowList {
        id: list
        anchors.fill: parent
        anchors.leftMargin: Theme.xs
        topMargin: Theme.s
        label: qsTr("Payments, newest first")
        model: tab.vm.history
        delegate: ListRow {}
        onPicked: key => {
            selected = key;
            if (!byKeyboard)
                opened();
        }
        onOpened: tab.vm.inspect(selected)
        onAtYEndChanged: if (atYEnd) Qt.callLater(tab.vm.older)
    }
    Empty {
        anchors.fill: parent
        visible: list.count === 0
        symbol: "history"
        title: qsTr("No payments yet")
        text: qsTr("Everything that this agent pays or asks to pay is listed here.")
    }
}
