import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

FocusScope {
    id: queue

    required property var vm
    readonly property var view: vm.view

    focus: true

    Empty {
        anchors.fill: parent
        visible: queue.view.count === 0
        symbol: "list-checks"
        title: qsTr("Nothing is queued")
        text: qsTr("A change that cannot reach an agent or its ledger waits here, and is made when they are back.")
    }
    ColumnLayout {
        anchors.fill: parent
        anchors.margins: Theme.xl
        anchors.topMargin: Theme.xs
        anchors.bottomMargin: Theme.l
        visible: queue.view.count > 0
        spacing: Theme.m

        Paragraph {
            text: qsTr("Corral keeps trying these while its window is open. A freeze needs no unlock; the rest do.")
        }
        Rectangle {
            Layout.fillWidth: true
            Layout.fillHeight: true
            radius: Theme.cardRadius
            color: Theme.surface
            border.color: Theme.divider

            RowList {
                anchors.fill: parent
                anchors.topMargin: 6
                anchors.bottomMargin: 6
                label: qsTr("Queued changes")
                focus: true
                model: queue.vm.rows
                selected: queue.view.selected
                delegate: ListRow {}
                onPicked: key => queue.vm.select(key)
            }
        }
        Notice {
            text: queue.view.why
            tone: queue.view.failed ? "danger" : "muted"
        }
        TaskStatus {
            view: queue.view
        }
        RowLayout {
            spacing: Theme.s

            ActionButton {
                text: qsTr("Try now")
                symbol: "refresh-cw"
                enabled: queue.view.progress === ""
                onClicked: queue.vm.tryNow()
            }
            Item {
                Layout.fillWidth: true
            }
            ActionButton {
                text: queue.view.failed ? qsTr("Clear this") : qsTr("Cancel this")
                dangerous: true
                enabled: queue.view.cancellable && queue.view.asOwner
                onClicked: queue.vm.cancel(false)
            }
            ActionButton {
                text: qsTr("Cancel all")
                dangerous: true
                enabled: queue.view.asOwner
                onClicked: queue.vm.cancel(true)
            }
        }
    }
}
