pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

PrivateTab {
    id: tab

    lockedText: qsTr("Unlock to run its skills, and to read its files and its journal.")

    Scroll {
        maximum: 1000
        topPadding: Theme.l
        spacing: Theme.m

        RowLayout {
            spacing: Theme.xs

            Repeater {
                model: tab.view.sections

                ActionButton {
                    required property var modelData
                    text: modelData.label
                    flat: modelData.value !== tab.view.section
                    tone: flat ? "muted" : "text"
                    Accessible.role: Accessible.PageTab
                    Accessible.selected: !flat
                    onClicked: tab.vm.showSection(modelData.value)
                }
            }
            Item {
                Layout.fillWidth: true
            }
            ActionButton {
                visible: tab.view.section === "skills"
                text: qsTr("Add a skill")
                symbol: "plus"
                onClicked: tab.vm.addSkill()
            }
            ActionButton {
                visible: tab.view.section === "files"
                text: qsTr("Change quota")
                onClicked: tab.vm.setQuota()
            }
        }
        Input {
            id: search
            Layout.fillWidth: true
            visible: tab.view.section === "skills"
            placeholderText: qsTr("Search skills")
            text: tab.view.sought
            Accessible.name: placeholderText
            onTextEdited: tab.vm.search(text)

            Connections {
                target: tab
                function onEntered(): void {
                    if (search.visible)
                        search.forceActiveFocus();
                }
            }
        }
        Reading {
            view: tab.view
        }
        Paragraph {
            text: tab.view.summary
        }
        Panel {
            visible: entries.items.length > 0

            Entries {
                id: entries
                items: tab.view.entries
                onActed: (action, key) => tab.vm.act(action, key)
            }
        }
        ActionButton {
            visible: tab.view.hasMore
            text: qsTr("Show older")
            onClicked: tab.vm.more()
        }
    }
}
