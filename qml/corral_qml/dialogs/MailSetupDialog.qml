import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Sheet {
    id: dialog

    readonly property bool preset: network.text === "sepolia"
    readonly property bool s3: store.text.trim().toLowerCase().startsWith("s3:")

    width: 680
    title: view.title
    action: view.result ? "" : view.action
    dismissal: view.result ? qsTr("Done") : qsTr("Cancel")
    onOpened: above.take()
    onSubmitted: vm.submit([network, above, store, keyId, secret, registry, inbox, wrapper].map(field => field.visible ? field.text : ""), false)

    GridLayout {
        visible: dialog.view.result === ""
        columns: 2
        columnSpacing: Theme.m
        rowSpacing: Theme.m

        Paragraph {
            Layout.columnSpan: 2
            text: qsTr("You and your agents get names under an ENS name that your account owns. That account pays the network fees: %1").arg(dialog.view.account)
        }
        Field {
            id: network
            label: qsTr("Network")
            options: dialog.view.networks
            text: dialog.view.networks[0]?.value ?? ""
        }
        Field {
            id: above
            label: qsTr("Your ENS name")
            placeholder: "example.eth"
            onSubmitted: store.take()
        }
        Field {
            id: store
            Layout.columnSpan: 2
            label: dialog.preset ? qsTr("Store (optional)") : qsTr("Store")
            placeholder: qsTr("A folder, or s3://bucket/prefix")
            hint: (dialog.preset ? qsTr("Left empty, it is 0G, which other Hermes agents use.") + " " : "") + qsTr("Only agents that can reach the store get mail.")
            browse: "folder"
            vm: dialog.vm
            onSubmitted: dialog.submit()
        }
        Field {
            id: keyId
            visible: dialog.s3
            label: qsTr("Access key")
        }
        Field {
            id: secret
            visible: dialog.s3
            label: qsTr("Secret, which daemons get too")
            secret: true
        }
        Field {
            id: registry
            visible: !dialog.preset
            label: qsTr("ENS registry")
            placeholder: "0x…"
        }
        Field {
            id: inbox
            visible: !dialog.preset
            label: qsTr("Inbox contract")
            placeholder: "0x…"
        }
        Field {
            id: wrapper
            visible: !dialog.preset
            label: qsTr("Name wrapper (optional)")
            placeholder: "0x…"
        }
    }
}
