pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Sheet {
    id: dialog

    readonly property string step: view.step

    function limit(index: int): LimitFields {
        return limits.itemAt(index) as LimitFields;
    }

    function take(): void {
        if (step === "pair")
            code.take();
        else if (step === "network")
            network.take();
        else if (step === "limits")
            limit(0).take();
        else
            takeButton();
    }

    width: 600
    title: view.title
    action: view.action
    ready: view.ready
    dismissal: step === "pair" ? qsTr("Cancel") : qsTr("Finish later")
    onOpened: take()
    onStepChanged: Qt.callLater(take)
    onSubmitted: {
        if (step === "pair")
            vm.pair(code.text, name.text);
        else if (step === "limits")
            vm.setLimits(Array.from({ length: limits.count }, (_, index) => [limit(index).payment, limit(index).total, limit(index).period]));
        else
            vm.proceed();
    }

    beside: ActionButton {
        visible: dialog.step === "fees"
        enabled: !dialog.view.busy
        text: qsTr("Back")
        onClicked: dialog.vm.back()
    }

    Steps {
        Layout.bottomMargin: Theme.xs
        names: [qsTr("Pair"), qsTr("Wallet"), qsTr("Fund"), qsTr("Limits")]
        done: dialog.view.done
    }
    ColumnLayout {
        visible: dialog.step === "pair"
        spacing: Theme.l

        Paragraph {
            text: qsTr("On the agent's machine, start its daemon and ask it for a pairing code. A code works once.")
        }
        Panel {
            color: Theme.canvas
            padding: Theme.m

            RowLayout {
                Paragraph {
                    text: dialog.view.commands
                    mono: true
                    size: 13
                    color: Theme.text
                }
                CopyButton {
                    value: dialog.view.commands
                    what: qsTr("commands")
                }
            }
        }
        Field {
            id: code
            label: qsTr("Pairing code")
            mono: true
            onSubmitted: name.take()
        }
        Field {
            id: name
            label: qsTr("Name")
            hint: qsTr("What you will call this agent.")
            onSubmitted: dialog.submit()
        }
    }
    ColumnLayout {
        visible: dialog.step === "network"
        spacing: Theme.l

        Paragraph {
            text: qsTr("Its money will sit in a wallet that you own. On EVM and Xahau networks the ledger itself enforces your limits, even if the agent's machine is taken over.")
        }
        Field {
            id: network
            label: qsTr("Network")
            hint: qsTr("Others can be added in Settings.")
            enabled: !dialog.view.busy
            options: dialog.view.networks
            text: dialog.view.network
            onTextChanged: dialog.vm.choose(text)
        }
        Notice {
            text: dialog.view.caution
        }
    }
    Funding {
        visible: dialog.step === "fees" || dialog.step === "fund"
        vm: dialog.vm
    }
    ColumnLayout {
        visible: dialog.step === "limits"
        spacing: Theme.l

        Paragraph {
            text: qsTr("What it may spend without asking you. Leave an asset empty, and it asks every time.")
        }
        Repeater {
            id: limits
            model: dialog.view.symbols

            LimitFields {
                required property string modelData
                symbol: modelData
                onSubmitted: dialog.submit()
            }
        }
    }
}
