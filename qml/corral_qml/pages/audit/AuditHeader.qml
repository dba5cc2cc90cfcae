pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

// The page's actions, and how each ledger stands with the log.
ColumnLayout {
    id: header

    required property var vm
    readonly property var view: vm.view

    Layout.fillHeight: false
    Layout.margins: 20
    Layout.topMargin: Theme.m
    Layout.bottomMargin: Theme.m
    spacing: Theme.s

    RowLayout {
        spacing: Theme.s

        Plain {
            Layout.fillWidth: true
            text: qsTr("Audit")
            size: Theme.title
            strong: true
            Accessible.role: Accessible.Heading
        }
        ActionButton {
            text: qsTr("Reconcile now")
            symbol: "refresh-cw"
            enabled: ledgers.count > 0
            onClicked: header.vm.reconcile()
        }
        ActionButton {
            text: qsTr("Verify")
            symbol: "shield-check"
            enabled: header.view.canSign
            onClicked: header.vm.verify()
        }
        ActionButton {
            text: qsTr("Export")
            symbol: "download"
            enabled: !header.view.locked
            onClicked: header.vm.export()
        }
    }
    Slots {
        id: ledgers
        items: header.view.ledgers
    }
    Repeater {
        model: ledgers.count

        RowLayout {
            id: row
            required property int index
            readonly property var ledger: ledgers.seen[index]

            spacing: Theme.s

            Icon {
                Layout.alignment: Qt.AlignTop
                name: row.ledger.symbol
                color: Theme.tone(row.ledger.tone)
            }
            Prose {
                words: row.ledger.text
                size: 13
                maximumLineCount: 2
                elide: Text.ElideRight
            }
        }
    }
    TaskStatus {
        view: header.view
    }
}
