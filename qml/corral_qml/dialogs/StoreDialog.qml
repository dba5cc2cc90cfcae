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
    title: "Add a store"
    action: view.result ? "" : arweave ? "Show the cost" : "Add store"
    ready: !(arweave && custom.checked) || upload.text.trim() !== ""  // none at all means the main network
    dismissal: view.result ? "Done" : "Cancel"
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
                label: "Name"
                onSubmitted: (dialog.arweave ? budget : where).take()
            }
            Field {
                id: where
                visible: !dialog.arweave
                Layout.preferredWidth: 2
                label: ({ s3: "Bucket", ipfs: "Address of its API", codex: "Address of the node", folder: "Path" })[dialog.kind] ?? ""
                placeholder: ({ s3: "s3://bucket/corral", ipfs: "https://ipfs.example", codex: "https://node.example" })[dialog.kind] ?? ""
                browse: dialog.kind === "folder" ? "folder" : ""
                vm: dialog.vm
                onSubmitted: dialog.submit()
            }
            Field {
                id: budget
                visible: dialog.arweave
                label: "Credits an agent, in 30 days"
                placeholder: dialog.view.budget
                onSubmitted: every.take()
            }
            Field {
                id: every
                visible: dialog.arweave
                label: "One checkpoint every"
                placeholder: "1 day"
                onSubmitted: dialog.submit()
            }
        }
        RowLayout {
            visible: dialog.s3
            spacing: Theme.m

            Field {
                id: region
                label: "Region (optional)"
            }
            Field {
                id: endpoint
                Layout.preferredWidth: 2
                label: "Endpoint (optional)"
                placeholder: "For S3 outside Amazon"
            }
        }
        Paragraph {
            text: ({
                    folder: "This computer fills a folder, so only while Corral runs. Checkpoints are encrypted.",
                    codex: "Checkpoints stay on that one node, so it counts as no copy for an agent on the same machine. Credentials are for a proxy in front of it, if it has one.",
                    arweave: "Storage is paid for once, in Turbo credits, and can never be deleted. This computer pays and sends while Corral is unlocked. No daemon can spend the credit."
                })[dialog.kind] ?? ""
            size: Theme.small
        }
        Check {
            id: custom
            visible: dialog.arweave
            text: "Use other services than the main network's"
        }
        RowLayout {
            visible: dialog.arweave && custom.checked
            spacing: Theme.m

            Field {
                id: upload
                label: "Upload service"
            }
            Field {
                id: payment
                label: "Payment service"
            }
            Field {
                id: gateways
                label: "Gateways, with commas"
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
                label: dialog.s3 ? "Your access key" : "Your user (none for a token)"
            }
            Field {
                id: ownSecret
                label: dialog.s3 ? "Your secret" : "Your password or token"
                secret: true
            }
            Paragraph {
                Layout.columnSpan: 2
                Layout.bottomMargin: 6
                text: "Yours must add, read, list and delete. No daemon ever gets it."
                size: Theme.small
            }
            Field {
                id: daemonKey
                label: dialog.s3 ? "Daemons' access key" : "Daemons' user (none for a token)"
            }
            Field {
                id: daemonSecret
                label: dialog.s3 ? "Daemons' secret" : "Daemons' password or token"
                secret: true
                onSubmitted: dialog.submit()
            }
            Paragraph {
                Layout.columnSpan: 2
                text: `Every daemon gets this, so allow it only ${dialog.s3 ? "s3:PutObject" : dialog.kind === "codex" ? "POST /data" : "/api/v0/add"}. It is refused if it can delete. Without it, the store is filled only while Corral runs here.`
                size: Theme.small
            }
        }
    }
}
