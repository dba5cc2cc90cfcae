pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

ColumnLayout {
    id: body

    required property var vm
    readonly property var view: vm.view

    spacing: Theme.l

    CardHeader {
        view: body.view
    }
    Paragraph {
        text: body.view.headline
        size: Theme.heading
        strong: true
        color: Theme.text
    }
    ColumnLayout {
        spacing: 0

        Caption {
            text: body.view.verb
            wrapMode: Text.Wrap
        }
        Paragraph {
            objectName: "amount"
            text: body.view.amount
            size: Theme.amount
            strong: true
            lineHeight: 1
            color: body.view.locked ? Theme.muted : Theme.text
        }
    }
    Loader {
        Layout.fillWidth: true
        visible: active
        active: body.view.stage >= 0
        sourceComponent: Steps {
            names: [qsTr("Approved"), qsTr("Sending"), qsTr("Accepted"), qsTr("Settled")]
            done: body.view.stage
            tone: done === 4 ? "ok" : "accent"
        }
    }
    Notice {
        text: body.view.outcome
        tone: body.view.tone
        symbol: body.view.symbol
    }
    ColumnLayout {
        visible: body.view.payee !== ""
        spacing: 0

        RowLayout {
            Caption {
                text: body.view.payee
            }
            ActionButton {
                implicitHeight: 24
                horizontalPadding: 6
                visible: body.view.savable
                flat: true
                tone: "accent"
                text: qsTr("Save payee")
                onClicked: body.vm.savePayee()
            }
        }
        Paragraph {
            text: body.view.payeeName
            size: Theme.heading
            strong: true
            color: Theme.text
        }
        Address {
            value: body.view.to
            what: body.view.headline ? qsTr("Address") : qsTr("Payee's address")
        }
        Paragraph {
            text: body.view.tag
            color: Theme.text
        }
    }
    Repeater {
        model: body.view.rows

        Fact {
            required property var modelData
            label: modelData.label
            text: modelData.text
            mono: true
        }
    }
    Divider {
        visible: body.view.why !== ""
    }
    ColumnLayout {
        visible: body.view.why !== ""
        spacing: Theme.xs

        Caption {
            text: qsTr("Why it asks")
        }
        Paragraph {
            text: body.view.why
            color: Theme.text
        }
        Meter {
            Layout.topMargin: 6
            visible: parts.length > 0
            parts: body.view.budget
            mark: body.view.limitAt
        }
    }
    RowLayout {
        visible: body.view.fee !== ""
        spacing: Theme.l

        Fact {
            label: qsTr("Network fee")
            text: body.view.fee
        }
        Fact {
            label: qsTr("Balance afterwards")
            text: body.view.after
        }
    }
    Fact {
        visible: text !== ""
        label: qsTr("Simulation, by your own node")
        text: body.view.foresight
    }
    ColumnLayout {
        visible: warnings.count > 0
        spacing: Theme.s

        Repeater {
            id: warnings
            model: body.view.warnings

            CardWarning {}
        }
    }
    ColumnLayout {
        visible: !body.view.locked
        spacing: 6

        Caption {
            text: qsTr("The agent's reason · unverified")
        }
        Paragraph {
            objectName: "reason"
            leftPadding: Theme.m
            text: body.view.reason ? `“${body.view.reason}”` : qsTr("It gave none.")
            color: body.view.reason ? Theme.text : Theme.muted
            clip: true

            Rectangle {
                width: 3
                height: parent.height - 2
                color: Theme.divider
            }
        }
    }
    ActionButton {
        Layout.leftMargin: -6
        Layout.topMargin: -Theme.xs
        Layout.bottomMargin: -Theme.s
        implicitHeight: 28
        horizontalPadding: 4
        visible: !body.view.locked
        flat: true
        tone: "muted"
        symbol: body.view.unfolded ? "chevron-down" : "chevron-right"
        text: qsTr("Signed fields")
        onClicked: body.vm.unfold()
    }
    Repeater {
        model: body.view.fields

        RowLayout {
            id: field
            required property var modelData

            Fact {
                label: field.modelData.label
                text: field.modelData.text
                mono: true
            }
            CopyButton {
                value: field.modelData.text
                what: field.modelData.label
            }
        }
    }
}
