pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

Sheet {
    id: dialog

    readonly property string token: view.token

    function watch(): void {
        if (address.text.trim() !== "")
            vm.watch(address.text);
    }

    width: 820
    title: qsTr("Watched Kairence agents")
    dismissal: qsTr("Close")
    onOpened: address.take()
    onTokenChanged: address.text = ""

    beside: ActionButton {
        visible: dialog.token !== ""
        enabled: !dialog.view.busy
        text: qsTr("Stop watching")
        onClicked: dialog.vm.unwatch()
    }

    Untried {
        text: dialog.view.untried
    }
    RowLayout {
        spacing: Theme.s

        Field {
            id: address
            label: qsTr("An agent's token on Base")
            hint: qsTr("Corral only reads what is public. It can neither pay nor stop these agents.")
            placeholder: "0x"
            mono: true
            onSubmitted: dialog.watch()
        }
        ActionButton {
            Layout.alignment: Qt.AlignTop
            Layout.topMargin: address.inputY
            text: qsTr("Watch")
            filled: true
            enabled: !dialog.view.busy && address.text.trim() !== ""
            onClicked: dialog.watch()
        }
    }
    ColumnLayout {
        visible: dialog.token !== ""
        spacing: Theme.l

        Divider {}
        RowLayout {
            spacing: Theme.m

            Choice {
                Layout.fillWidth: false
                Layout.preferredWidth: 300
                enabled: !dialog.view.busy
                label: qsTr("Watched agent")
                model: dialog.view.agents
                value: dialog.token
                onChosen: value => dialog.vm.choose(value)
            }
            Caption {
                horizontalAlignment: Text.AlignRight
                text: dialog.view.age
            }
            ActionButton {
                flat: true
                tone: "muted"
                symbol: "refresh-cw"
                busy: dialog.view.busy
                Accessible.name: qsTr("Read it again")
                onClicked: dialog.vm.choose(dialog.token)
            }
        }
        Facts {
            columns: 2
            items: dialog.view.facts
        }
        GridLayout {
            columns: 5
            columnSpacing: Theme.m
            rowSpacing: Theme.s

            Repeater {
                model: [qsTr("Asset"), qsTr("In its Safe"), qsTr("With its signer"), qsTr("Daily limit"), qsTr("Left today")].concat(...dialog.view.funds.map(row => Array.from(row)))

                Paragraph {
                    required property int index
                    required property string modelData
                    Layout.preferredWidth: index % 5 ? 3 : 2
                    horizontalAlignment: index % 5 ? Text.AlignRight : Text.AlignLeft
                    text: modelData
                    size: index < 5 ? Theme.small : Theme.body
                    color: index < 5 ? Theme.muted : Theme.text
                }
            }
        }
        Divider {}
        Plain {
            text: qsTr("Journal, in the agent's own words")
            size: Theme.heading
            strong: true
            Accessible.role: Accessible.Heading
        }
        Repeater {
            model: dialog.view.entries

            ColumnLayout {
                id: entry
                required property var modelData
                spacing: Theme.xs

                Caption {
                    text: entry.modelData.label
                }
                Output {
                    text: entry.modelData.text
                }
                Notice {
                    text: entry.modelData.trouble
                }
            }
        }
        RowLayout {
            Caption {
                text: dialog.view.journalNote
            }
            ActionButton {
                visible: dialog.view.hasOlder
                enabled: !dialog.view.busy
                text: qsTr("Look further back")
                onClicked: dialog.vm.older()
            }
        }
    }
}
