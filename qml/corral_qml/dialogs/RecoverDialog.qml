pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Sheet {
    id: dialog

    readonly property bool over: view.result !== ""
    readonly property bool choosing: view.steps.length === 0 && !over

    width: 600
    title: view.title
    action: over ? "" : choosing ? qsTr("Review") : view.busy ? qsTr("Working") : qsTr("Go on")
    dismissal: over ? qsTr("Done") : choosing ? qsTr("Cancel") : qsTr("Close")
    onOpened: choosing ? host.take() : takeButton()
    onSubmitted: vm.proceed({ host: host.text, server: server.text, python: python.text, checkpoint: checkpoint.text, force: force.checked, lease: lease.typed() })

    beside: ActionButton {
        visible: dialog.view.saved && !dialog.view.busy && !dialog.over
        text: qsTr("Drop this run")
        tone: "danger"
        onClicked: dialog.vm.drop()
    }

    ColumnLayout {
        visible: dialog.choosing
        enabled: !dialog.view.busy
        spacing: Theme.l

        Paragraph {
            text: checkpoint.text === dialog.view.ledger ? dialog.view.ledgerText : dialog.view.text
        }
        Check {
            id: force
            visible: dialog.view.early
            text: qsTr("I know that it is gone, so do not wait for two missed beats")
        }
        Field {
            id: checkpoint
            visible: !dialog.view.move
            label: qsTr("Checkpoint")
            hint: qsTr("Choose an older one if you distrust the newest.")
            options: dialog.view.checkpoints
        }
        Field {
            id: host
            label: qsTr("Host")
            text: dialog.view.host
            options: dialog.view.hosts
            onTextChanged: if (dialog.opened) dialog.vm.shop(text)
        }
        LeaseChoice {
            id: lease
            vm: dialog.vm
            onSubmitted: dialog.submit()
        }
        RowLayout {
            visible: host.text === "server"
            spacing: Theme.m

            Field {
                id: server
                label: qsTr("Server")
                placeholder: "user@host"
                onSubmitted: dialog.submit()
            }
            Field {
                id: python
                label: qsTr("Python (optional)")
                placeholder: qsTr("The host's own")
                onSubmitted: dialog.submit()
            }
        }
    }
    StepList {
        view: dialog.view
    }
}
