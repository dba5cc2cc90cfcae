pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Sheet {
    id: dialog

    readonly property int page: view.page
    readonly property bool leased: view.landlord !== ""
    readonly property bool over: view.result !== ""

    function take(): void {
        if (page === 3)
            takeButton();
        else
            [name, preset, money][page].take();
    }

    width: 640
    title: view.title
    action: over ? "" : page === 3 ? (view.busy ? qsTr("Deploying") : qsTr("Try again")) : page === 2 ? qsTr("Review") : qsTr("Continue")
    dismissal: over ? qsTr("Done") : page === 3 ? qsTr("Close") : qsTr("Cancel")
    onOpened: take()
    onPageChanged: {
        if (page === 3)
            settling.restart();
        Qt.callLater(take);
    }
    onSubmitted: vm.proceed({ name: name.text, host: host.text, relay: relay.text, python: python.text, preset: preset.text, command: command.text, variables: variables.text, folder: view.takesFolder ? folder.text : "", pixi: pixi.checked, withoutStore: withoutStore.checked, money: money.typed(), lease: lease.typed() })

    beside: ActionButton {
        visible: dialog.page > 0 && !dialog.over && !dialog.view.resuming
        enabled: !dialog.view.busy
        text: qsTr("Back")
        onClicked: dialog.vm.back()
    }

    Steps {
        Layout.bottomMargin: Theme.xs
        names: [qsTr("Where"), qsTr("Program"), qsTr("Money"), qsTr("Deploy")]
        done: dialog.over ? 4 : dialog.page
    }
    ColumnLayout {
        visible: dialog.page === 0
        spacing: Theme.l

        RowLayout {
            spacing: Theme.m

            Field {
                id: name
                label: qsTr("Name")
                text: dialog.view.name
                hint: qsTr("What you will call this agent.")
                onSubmitted: host.visible ? host.take() : dialog.submit()
            }
            Field {
                visible: dialog.leased
                label: qsTr("Host")
                text: dialog.view.landlord
                options: dialog.view.landlords
                onTextChanged: if (dialog.opened && text !== dialog.view.landlord) dialog.vm.shop(text)
            }
        }
        LeaseChoice {
            id: lease
            vm: dialog.vm
            agentName: name.text
            onSubmitted: dialog.submit()
        }
        Field {
            id: host
            visible: !dialog.view.local && !dialog.leased
            label: qsTr("Server")
            text: dialog.view.host
            placeholder: "user@host"
            hint: qsTr("Or user@host:port, or an alias from your SSH config. It takes your SSH key, and sudo.")
            onSubmitted: dialog.submit()
        }
        RowLayout {
            visible: !dialog.leased || dialog.view.relays.length > 1
            spacing: Theme.m

            Field {
                id: relay
                label: qsTr("Reach it")
                hint: qsTr("Relays are added in Settings.")
                options: dialog.view.relays
            }
            Field {
                id: python
                visible: !dialog.leased
                label: qsTr("Python (optional)")
                placeholder: qsTr("The host's own")
                onSubmitted: dialog.submit()
            }
        }
        Notice {
            text: dialog.view.needsStore ? qsTr("Its memory needs a store elsewhere. Without one it is copied only while this computer is awake, and lost with it.") : ""

            RowLayout {
                spacing: Theme.l

                ActionButton {
                    text: qsTr("Add a store")
                    onClicked: dialog.vm.addStore(name.text, host.text)
                }
                Check {
                    id: withoutStore
                    text: qsTr("Go without one, and accept that risk")
                }
            }
        }
    }
    ColumnLayout {
        visible: dialog.page === 1
        spacing: Theme.l

        RowLayout {
            spacing: Theme.m

            Field {
                id: preset
                label: qsTr("Harness")
                hint: qsTr("The program that is the agent.")
                text: "none"
                options: dialog.view.presets
            }
            Field {
                id: command
                visible: preset.text !== "none"
                label: qsTr("Command")
                placeholder: preset.text === "custom" ? "python3 bot.py" : qsTr("The preset's own")
                onSubmitted: dialog.submit()
            }
        }
        Field {
            id: folder
            visible: dialog.view.takesFolder
            label: qsTr("Folder to copy (optional)")
            hint: qsTr("From this computer into the agent's workspace.")
            browse: "folder"
            vm: dialog.vm
            onSubmitted: dialog.submit()
        }
        ColumnLayout {
            visible: command.visible
            spacing: 6

            Plain {
                text: qsTr("Secret variables (optional)")
                font.weight: Font.Medium
            }
            Area {
                id: variables
                Layout.minimumHeight: 60
                placeholderText: qsTr("NAME=value, one to a line")
                inputMethodHints: Qt.ImhSensitiveData | Qt.ImhNoPredictiveText
                Accessible.name: qsTr("Secret variables")
            }
        }
        Check {
            id: pixi
            visible: !dialog.leased
            text: qsTr("Install pixi, so that the agent can add packages without root")
        }
    }
    DeployMoney {
        id: money
        visible: dialog.page === 2
        enabled: !dialog.view.busy
        vm: dialog.vm
        onSubmitted: dialog.submit()
    }
    StepList {
        visible: dialog.page === 3
        view: dialog.view
    }
}
