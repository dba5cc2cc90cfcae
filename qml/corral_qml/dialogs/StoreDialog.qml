pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Sheet {
    id: dialog

    property string kind: "s3"
    readonly property bool s3: kind === "s3"
    readonly property bool arweave: kind === "arweave"

    width: 680
    title: qsTr("Add a store")
    action: view.result ? "" : arweave ? qsTr("Show the cost") : qsTr("Add store")
    ready: !(arweave && custom.checked) || upload.text.trim() !== ""  // none at all means the main network
    dismissal: view.result ? qsTr("Done") : qsTr("Cancel")
    onKindChanged: vm.forgetRefusal()
    onOpened: name.take()
    onSubmitted: vm.add({ kind, name: name.text, where: where.text, endpoint: endpoint.text, region: region.text, own: [ownKey.text, ownSecret.text], daemons: [daemonKey.text, daemonSecret.text], terms: [budget.text, every.text], services: [upload, payment, gateways].map(field => custom.checked ? field.text : "") })

    ColumnLayout {
        visible: dialog.view.result === ""
        enabled: !dialog.view.busy
        spacing: Theme.m

        Tabs {
            model: dialog.view.kinds
            value: dialog.kind
            onChosen: value => dialog.kind = value
        }
        Untried {
            text: dialog.view.untried[dialog.kind]
        }
        RowLayout {
            spacing: Theme.m

            Field {
                id: name
                label: qsTr("Name")
                onSubmitted: (dialog.arweave ? budget : where).take()
            }
            Field {
                id: where
                visible: !dialog.arweave
                Layout.preferredWidth: 2
                label: ({ s3: qsTr("Bucket"), ipfs: qsTr("Address of its API"), codex: qsTr("Address of the node"), folder: qsTr("Path") })[dialog.kind] ?? ""
                placeholder: ({ s3: "s3://bucket/corral", ipfs: "https://ipfs.example", codex: "https://node.example" })[dialog.kind] ?? ""
                browse: dialog.kind === "folder" ? "folder" : ""
                vm: dialog.vm
                onSubmitted: dialog.submit()
            }
            Field {
                id: budget
                visible: dialog.arweave
                label: qsTr("Credits an agent, in 30 days")
                placeholder: dialog.view.budget
                onSubmitted: every.take()
            }
            Field {
                id: every
                visible: dialog.arweave
                label: qsTr("One checkpoint every")
                placeholder: "1 day"
                onSubmitted: dialog.submit()
            }
        }
        RowLayout {
            visible: dialog.s3
            spacing: Theme.m

            Field {
                id: region
                label: qsTr("Region (optional)")
            }
            Field {
                id: endpoint
                Layout.preferredWidth: 2
                label: qsTr("Endpoint (optional)")
                placeholder: qsTr("For S3 outside Amazon")
            }
        }
        Paragraph {
            text: ({
                    folder: qsTr("This computer fills a folder, so only while Corral runs. Checkpoints are encrypted."),
                    codex: qsTr("Checkpoints stay on that one node, so it counts as no copy for an agent on the same machine. Credentials are for a proxy in front of it, if it has one."),
                    arweave: qsTr("Storage is paid for once, in Turbo credits, and can never be deleted. This computer pays and sends while Corral is unlocked. No daemon can spend the credit.")
                })[dialog.kind] ?? ""
            size: Theme.small
        }
        Check {
            id: custom
            visible: dialog.arweave
            text: qsTr("Use other services than the main network's")
        }
        RowLayout {
            visible: dialog.arweave && custom.checked
            spacing: Theme.m

            Field {
                id: upload
                label: qsTr("Upload service")
            }
            Field {
                id: payment
                label: qsTr("Payment service")
            }
            Field {
                id: gateways
                label: qsTr("Gateways, with commas")
                onSubmitted: dialog.submit()
            }
        }
        GridLayout {
            visible: dialog.kind !== "folder" && !dialog.arweave
            columns: 2
            columnSpacing: Theme.m
            rowSpacing: 6

            Field {
                id: ownKey
                label: dialog.s3 ? qsTr("Your access key") : qsTr("Your user (none for a token)")
            }
            Field {
                id: ownSecret
                label: dialog.s3 ? qsTr("Your secret") : qsTr("Your password or token")
                secret: true
            }
            Paragraph {
                Layout.columnSpan: 2
                Layout.bottomMargin: 6
                text: qsTr("Yours must add, read, list and delete. No daemon ever gets it.")
                size: Theme.small
            }
            Field {
                id: daemonKey
                label: dialog.s3 ? qsTr("Daemons' access key") : qsTr("Daemons' user (none for a token)")
            }
            Field {
                id: daemonSecret
                label: dialog.s3 ? qsTr("Daemons' secret") : qsTr("Daemons' password or token")
                secret: true
                onSubmitted: dialog.submit()
            }
            Paragraph {
                Layout.columnSpan: 2
                text: qsTr("Every daemon gets this, so allow it only %1. It is refused if it can delete. Without it, the store is filled only while Corral runs here.").arg(dialog.s3 ? "s3:PutObject" : dialog.kind === "codex" ? "POST /data" : "/api/v0/add")
                size: Theme.small
            }
        }
    }
}
