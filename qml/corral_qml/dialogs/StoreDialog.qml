pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Sheet {
    id: dialog

    property string kind: "s3"
    readonly property bool s3: kind === "s3"

    width: 680
    title: "Add a store"
    action: view.result ? "" : "Add store"
    dismissal: view.result ? "Done" : "Cancel"
    onKindChanged: vm.forgetRefusal()
    onOpened: name.take()
    onSubmitted: vm.add({ kind, name: name.text, where: where.text, endpoint: endpoint.text, region: region.text, own: [ownKey.text, ownSecret.text], daemons: [daemonKey.text, daemonSecret.text] })

    ColumnLayout {
        visible: dialog.view.result === ""
        enabled: !dialog.view.busy
        spacing: Theme.m

        Tabs {
            model: dialog.view.kinds
            value: dialog.kind
            onChosen: value => dialog.kind = value
        }
        RowLayout {
            spacing: Theme.m

            Field {
                id: name
                label: "Name"
                onSubmitted: where.take()
            }
            Field {
                id: where
                Layout.preferredWidth: 2
                label: ({ s3: "Bucket", ipfs: "Address of its API", folder: "Path" })[dialog.kind]
                placeholder: ({ s3: "s3://bucket/corral", ipfs: "https://ipfs.example", folder: "" })[dialog.kind]
                browse: dialog.kind === "folder" ? "folder" : ""
                vm: dialog.vm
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
            text: dialog.kind === "folder" ? "This computer fills a folder, so only while Corral runs. Checkpoints are encrypted." : ""
            size: Theme.small
        }
        GridLayout {
            visible: dialog.kind !== "folder"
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
                text: `Every daemon gets this, so allow it only ${dialog.s3 ? "s3:PutObject" : "/api/v0/add"}. It is refused if it can delete. Without it, the store is filled only while Corral runs here.`
                size: Theme.small
            }
        }
    }
}
