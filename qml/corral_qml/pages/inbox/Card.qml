import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

// The approval card: a body that scrolls above a footer that stays put.
Rectangle {
    id: card

    required property var vm
    readonly property var view: vm.view
    readonly property string key: view.key
    property bool hasNext: false
    signal acted  // the button that had the keyboard is about to go away
    signal dismissed

    function take(): void {
        scroll.forceActiveFocus();
    }

    function act(action: string): void {
        acted();
        vm[action]();
    }

    implicitHeight: column.implicitHeight + 2
    radius: Theme.cardRadius
    color: Theme.surface
    border.width: scroll.activeFocus ? 2 : 1
    border.color: scroll.activeFocus ? Theme.accent : Theme.divider
    onKeyChanged: scroll.scrollTo(0)

    ColumnLayout {
        id: column
        anchors.fill: parent
        anchors.margins: 1
        spacing: 0

        Scroll {
            id: scroll
            padding: 20
            activeFocusOnTab: true
            ringed: false
            Accessible.role: Accessible.Grouping
            Accessible.name: qsTr("Request")

            CardBody {
                vm: card.vm
            }
        }
        Divider {}
        ColumnLayout {
            Layout.margins: Theme.m
            Layout.leftMargin: 20
            Layout.rightMargin: 20
            spacing: Theme.s

            TaskStatus {
                view: card.view.work
            }
            Paragraph {
                text: card.view.blocked
                size: Theme.small
                color: Theme.caution
            }
            RowLayout {
                visible: card.view.signing !== ""

                Paragraph {
                    text: card.view.signing
                    color: card.view.collecting ? Theme.text : Theme.muted
                    strong: card.view.collecting
                }
                ActionButton {
                    visible: card.view.collecting
                    text: qsTr("Add a signature")
                    onClicked: card.vm.signatures()
                }
            }
            Check {
                visible: text !== ""
                text: card.view.acknowledgement
                checked: card.view.acknowledged
                onToggled: card.vm.acknowledge(checked)
            }
            RowLayout {
                spacing: Theme.s

                ActionButton {
                    visible: card.view.pending
                    enabled: card.view.canDeny
                    text: qsTr("Deny")
                    tone: "danger"
                    onClicked: card.act("deny")
                }
                ActionButton {
                    visible: !card.view.pending
                    text: card.hasNext ? qsTr("Next request") : qsTr("Done")
                    enabled: card.hasNext || card.view.over
                    onClicked: card.dismissed()
                }
                ActionButton {
                    visible: card.view.live
                    enabled: card.view.canCancel
                    text: qsTr("Cancel approval")
                    tone: "danger"
                    onClicked: card.act("cancel")
                }
                // Nothing takes Approve's place, so the second half of a double click hits nothing.
                Item {
                    Layout.fillWidth: true
                }
                Plain {
                    visible: card.view.pending && card.width > 520
                    opacity: approval.enabled ? 1 : 0
                    text: Qt.platform.os === "osx" ? "⌘ Return" : "Ctrl+Enter"
                    size: Theme.small
                    color: Theme.muted
                }
                ActionButton {
                    id: approval
                    objectName: "approve"
                    Layout.maximumWidth: card.width - 220
                    visible: card.view.pending
                    enabled: card.view.canApprove
                    text: card.view.approveLabel
                    filled: true
                    onClicked: card.act("approve")
                }
            }
        }
    }
    Shortcut {
        sequences: ["Ctrl+Return", "Ctrl+Enter"]
        enabled: card.visible && card.view.canApprove
        autoRepeat: false
        onActivated: card.act("approve")
    }
    Shortcut {
        sequence: "Ctrl+D"
        enabled: card.visible && card.view.canDeny
        autoRepeat: false
        onActivated: card.act("deny")
    }
}
